"""Trains a small character model, and compiles it with two methods that share its state.

`read` takes in a prompt, and `write` goes on from there, drawing one character at a time.
"""

import torch
from torch import Tensor, nn

import rnnexport

TEXT = "the cat sat on the mat. the dog sat on the log. the cat saw the dog. the dog saw the cat. "
ALPHABET = sorted(set(TEXT))


def encode(text: str) -> Tensor:
    return torch.tensor([ALPHABET.index(letter) for letter in text])


class Writer(nn.Module):
    h: Tensor

    def __init__(self, width: int = 32) -> None:
        super().__init__()
        self.embed = nn.Embedding(len(ALPHABET), width)
        self.gru = nn.GRU(width, width)
        self.project = nn.Linear(width, len(ALPHABET))
        self.register_buffer("h", torch.zeros(1, width))

    def forward(self, tokens: Tensor) -> Tensor:
        scores: Tensor = self.project(self.gru(self.embed(tokens))[0])
        return scores

    def read(self, tokens: Tensor) -> None:
        self.h = self.gru(self.embed(tokens), self.h)[1]

    def write(self, count: Tensor, temperature: Tensor) -> Tensor:
        tokens = []
        for _ in range(int(count)):
            chances = (self.project(self.h[0]) / temperature).softmax(0)
            tokens.append(torch.multinomial(chances, 1))
            self.read(tokens[-1])
        return torch.cat(tokens)


def trained() -> Writer:
    torch.manual_seed(0)
    model, sentences = Writer(), [f"{each}. " for each in TEXT.split(". ")[:-1]]
    optimizer = torch.optim.Adam(model.parameters(), 0.02)
    for _ in range(80):
        picks = torch.randint(len(sentences), (4,)).tolist()
        tokens = encode("".join(sentences[k] for k in picks))
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(tokens[:-1]), tokens[1:]).backward()
        optimizer.step()
    return model.eval()


def main() -> None:
    count, temperature = torch.tensor(70), torch.tensor(0.7)
    methods = {"read": (encode("the"),), "write": (count, temperature)}
    writer = rnnexport.compile(trained(), methods=methods)
    for seed in (1, 2, 3, 1):
        writer.reset()
        writer.seed(seed)
        writer.methods["read"](encode("the "))
        tokens = writer.methods["write"](count, temperature)
        print(f"{seed}: the {''.join(ALPHABET[token] for token in tokens)}")


if __name__ == "__main__":
    main()
