const LENGTH_BYTES = 8;

/** Looks up the float32 tensors of a safetensors file by name. Each comes as a flat copy. */
export function readSafetensors(file: Buffer): (name: string) => Float32Array {
  const start = LENGTH_BYTES + Number(file.readBigUInt64LE());
  const header: Record<string, { data_offsets: [number, number] }> = JSON.parse(
    file.toString('utf8', LENGTH_BYTES, start),
  );
  return (name) => {
    const [from, to] = header[name].data_offsets;
    return new Float32Array(new Uint8Array(file.subarray(start + from, start + to)).buffer);
  };
}
