// The JavaScript interface of a model compiled by rnnexport.

/// <reference lib="es2020" />

/**
 * Dense and row-major. A float16 or bfloat16 element is its 16 bits, a bool is one byte, and a
 * complex element is two numbers: its real part, then its imaginary part.
 */
export interface Tensor<Data = ArrayBufferView> {
  data: Data;
  shape: readonly number[];
}

// MODELTYPES
export interface Method<In, Out> {
  /** Gives new arrays, by name and in order. A failed call changes neither state nor inputs. */
  run(...inputs: {} extends In ? [inputs?: In] : [inputs: In]): Out;
  /** Sets aside all the memory for inputs up to the examples' sizes. Changes no state. */
  prepare(examples?: Examples<In>): Call<In, Out>;
}

/** A method whose calls take successive chunks of a recording, of any length. */
export interface ChunkedMethod<In, Out> extends Method<In, Out> {
  /** The most input steps that an output waits for. */
  readonly lookahead: number;
  /** Gives the rest of each output, and starts a new recording. */
  flush(): Out;
  prepare(examples?: Examples<In>): Call<In, Out> & { flush(): void };
}

/** The largest inputs. Data may be left out for zeros, and so may an input of static shape. */
export type Examples<In> = { [Name in keyof In]?: Partial<In[Name]> & Pick<Tensor, "shape"> };

/** Tensors that are used again and again, so that `run` allocates nothing. */
export interface Call<In, Out> {
  /** Write to `data`. For a smaller input, lower a size in `shape` and fill the start of `data`. */
  readonly inputs: { readonly [Name in keyof In]: Readonly<In[Name] & { shape: number[] }> };
  /** The latest results. Each is the first `length` numbers of its `data`. */
  readonly outputs: { readonly [Name in keyof Out]: Readonly<Out[Name] & { length: number }> };
  run(): void;
}

type DisposeKey = SymbolConstructor extends { dispose: infer Key } ? Key & symbol : never;

/** One instance of the model's state. Its own `run` is that of `forward`, or of the first method. */
export interface Stream extends FirstMethod, Record<DisposeKey, () => void> {
  readonly methods: Methods;
  /** Returns to the initial state. Allocates nothing. */
  reset(): void;
  /** Starts the model's random numbers afresh. Their generator is part of the state. */
  seed(seed: number | bigint): void;
  /** A copy of each state tensor. */
  getState(): State;
  setState(state: State): void;
  /** The state as bytes, which this model reads on any target. */
  saveState(): Uint8Array;
  restoreState(saved: ArrayBuffer | ArrayBufferView): void;
  /** A new stream with a copy of this one's state. */
  clone(): Stream;
  /** Frees the stream now, which the garbage collector would do later. Any further use throws. */
  free(): void;
}

export interface TensorDescription {
  name: string;
  dtype: string;
  /** A size that can change from call to call is its name, or null. */
  shape: (number | string | null)[];
  mutated?: boolean;
  time?: { axis: number; steps: number; spare: number };
}

export interface MethodDescription {
  inputs: TensorDescription[];
  outputs: TensorDescription[];
  stream?: { axis: string; lookahead: number; frame: number };
}

export interface Model {
  readonly signature: MethodDescription & {
    state: TensorDescription[];
    methods?: (MethodDescription & { name: string })[];
  };
  /** The size of the WebAssembly memory, which holds the weights once and all the streams. */
  readonly memoryBytes: number;
  createStream(): Stream;
}

export class ModelError extends Error {
  status: "INVALID_ARGUMENT" | "CHECK_FAILED" | "OUT_OF_MEMORY" | "INVALID_STATE";
}

/**
 * Takes the .wasm as bytes, a URL, a Response or a WebAssembly.Module, or a promise of one.
 * Under Node, a string may also be a path.
 */
export function load(source: string | object): Promise<Model>;

/** Takes bytes or a WebAssembly.Module, and needs nothing that an AudioWorklet lacks. */
export function loadSync(source: object): Model;

export {};

// End of what rnnexport wrote.
