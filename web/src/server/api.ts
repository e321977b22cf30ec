/** The API's types. `npm run typecheck` generates them from the server's models; the bundler needs none. */
import type { Extent, Picked, PictureFacts, paths, Stack } from "../../generated/api";

export type * from "../../generated/api";

export type Range = Extent["x"];
export type Values = Stack["median"];
export type Cell = Picked["value"];
/** With a shade and an opacity for each pixel. */
export type Picture = PictureFacts & { pixels: Uint16Array };

export type Method = "get" | "post" | "put" | "patch" | "delete";
type Routes = { [P in keyof paths as P extends `/api/${infer Name}` ? Name : never]: paths[P] };
export type Path<M extends Method = "post"> = {
  [P in keyof Routes]: Routes[P][M] extends object ? P : never;
}[keyof Routes];

type Json<T> = { content: { "application/json": T } };
export type Question<P extends keyof Routes, M extends Method = "post"> = Routes[P][M] extends {
  requestBody: Json<infer Body>;
}
  ? Body
  : Record<never, never>;
export type Reply<P extends keyof Routes, M extends Method = "post"> = P extends "picture"
  ? Picture
  : Routes[P][M] extends { responses: { 200: Json<infer Body> } }
    ? Body
    : undefined;

type Field<Shape, K> = Shape extends unknown ? (K extends keyof Shape ? Shape[K] : never) : never;
type Strays<Q, Shape> = Q extends readonly (infer Item)[]
  ? Strays<Item, Field<Shape, number>>
  : Q extends object
    ? { [K in keyof Q]-?: [Field<Shape, K>] extends [never] ? K : Strays<Q[K], Field<Shape, K>> }[keyof Q]
    : never;
/** `Q`, unless it has at any depth a field that `Shape` lacks, which the server would silently ignore. */
export type Exact<Q, Shape> = Q & ([Strays<Q, Shape>] extends [never] ? unknown : { unknownField: Strays<Q, Shape> });
