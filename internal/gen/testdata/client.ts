// Stands in for the SDK, and returns the arguments of each definition as text.
import type { DescMessage } from "@bufbuild/protobuf";

const show = (id: number, schemas: DescMessage[], options: object = {}) =>
  `${id.toString(16)} ${schemas.map((s) => s.typeName).join(" ")} ${JSON.stringify(options)}`;

export const defineRequest = (id: number, req: DescMessage, rsp: DescMessage, options?: object) =>
  `request ${show(id, [req, rsp], options)}`;
export const defineNotify = (id: number, schema: DescMessage, options?: object) => `notify ${show(id, [schema], options)}`;
export const defineView = (id: number, schema: DescMessage, options?: object) => `view ${show(id, [schema], options)}`;
