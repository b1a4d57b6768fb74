"""Compiles an encoder and a greedy decoder as one call.

The decoder stops at the end token, so the length of its result depends on the data.
"""

import torch
from torch import Tensor, nn

import rnnexport


class Translator(nn.Module):
    def __init__(self, vocabulary: int, width: int) -> None:
        super().__init__()
        self.end = 0
        self.embed = nn.Embedding(vocabulary, width)
        self.encoder = nn.GRU(width, width)
        self.decoder = nn.GRUCell(width, width)
        self.project = nn.Linear(width, vocabulary)

    def forward(self, sentence: Tensor, limit: Tensor) -> Tensor:
        h = self.encoder(self.embed(sentence))[1]
        token = sentence[-1:]
        tokens: list[Tensor] = []
        while True:
            h = self.decoder(self.embed(token), h)
            token = self.project(h).argmax(dim=1)
            tokens.append(token)
            if int(token) == self.end or len(tokens) >= int(limit):
                break
        return torch.cat(tokens)


def main() -> None:
    torch.manual_seed(8)
    # The weights are untrained, so the sentences mean nothing.
    model = Translator(vocabulary=12, width=32).eval()
    limit = torch.tensor(20)
    compiled = rnnexport.compile(model, (torch.tensor([3, 1, 4]), limit))

    for length in range(1, 9):
        sentence = torch.randint(1, 12, (length,))
        translation = compiled(sentence, limit)
        torch.testing.assert_close(translation, model(sentence, limit))
        print(sentence.tolist(), "->", translation.tolist())


if __name__ == "__main__":
    main()
