/** A type of plain data that cannot be changed at any depth. */
export type DeepReadonly<Data> = Data extends readonly (infer Item)[]
  ? ReadonlyList<Item>
  : { readonly [Key in keyof Data]: DeepReadonly<Data[Key]> };

/** An interface, because the compiler expands those lazily, and so can follow a recursive type such as JSON. */
interface ReadonlyList<Item> extends ReadonlyArray<DeepReadonly<Item>> {}

/** A copy that may be changed, or handed to a caller, without touching the original. */
export function writableCopy<Data>(data: DeepReadonly<Data>): Data {
  return structuredClone(data) as Data;
}
