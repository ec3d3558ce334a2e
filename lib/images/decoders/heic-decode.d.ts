// The part of heic-decode that is used here. The package ships no types.
declare module 'heic-decode' {
  interface Picture {
    width: number;
    height: number;
    decode(): Promise<{ data: Uint8ClampedArray; width: number; height: number }>;
  }
  const decoder: {
    all(input: { buffer: Uint8Array }): Promise<[Picture, ...Picture[]] & { dispose(): void }>;
  };
  export default decoder;
}
