/** Writes src/generated.ts from the OpenAPI document of a real server. With `--check`, fails if that would change it. */

import { readFile, writeFile } from "node:fs/promises";
import openapiTS, { astToString, type OpenAPI3 } from "openapi-typescript";
import ts from "typescript";
import { camelCase } from "../src/case.js";
import { Server } from "../test/support/server.js";

const FILE = new URL("../src/generated.ts", import.meta.url);

interface Schema {
  properties?: Record<string, Schema>;
  required?: string[] | boolean;
  additionalProperties?: unknown;
  description?: string;
  responses?: Record<string, unknown>;
}

const maps = new Set<string>();

/** Gives an object of the document the client's names, and notes which fields are maps. */
function adapt(_: string, node: Schema | null): Schema | null {
  if (typeof node?.description === "string") {
    node.description = node.description.replace(/`[a-z_]+`/g, camelCase);
  }
  if (node?.properties) {
    const fields = Object.entries(node.properties).map(([name, field]) => [camelCase(name), field] as const);
    for (const [name, field] of fields) {
      if (field.additionalProperties) maps.add(name);
    }
    node.properties = Object.fromEntries(fields);
    if (Array.isArray(node.required)) node.required = node.required.map(camelCase);
  }
  // Failures are thrown, so an operation's type need not list them.
  if (node?.responses?.[200]) node.responses = { 200: node.responses[200] };
  return node;
}

/** A time may be given as a `Date`. The document marks one only by its examples. */
function withDate(property: ts.PropertySignature, schema: object) {
  const { examples } = schema as { examples?: unknown };
  if (!property.type || !Array.isArray(examples) || !/^\d{4}-\d\d-\d\d/.test(examples[0])) return undefined;
  const others = ts.isUnionTypeNode(property.type) ? property.type.types : [property.type];
  const type = ts.factory.createUnionTypeNode([ts.factory.createTypeReferenceNode("Date"), ...others]);
  return ts.factory.updatePropertySignature(property, property.modifiers, property.name, property.questionToken, type);
}

const server = await Server.start();
const document: OpenAPI3 = await fetch(`${server.url}/openapi.json`)
  .then(async (reply) => JSON.parse(await reply.text(), adapt))
  .finally(() => server.stop());

const types = await openapiTS(document, {
  defaultNonNullable: false,
  rootTypes: true,
  rootTypesNoSchemaPrefix: true,
  transformProperty: withDate,
});
const source = `// Generated from the server's /openapi.json by \`npm run generate\`. Do not edit.

/** The fields whose keys are data, and so are never renamed. */
export const MAPS: ReadonlySet<string> = new Set(${JSON.stringify([...maps].sort())});

${astToString(types)}`;

if (!process.argv.includes("--check")) {
  await writeFile(FILE, source);
} else if (source !== (await readFile(FILE, "utf8"))) {
  console.error("src/generated.ts is stale: run `npm run generate` in typescript/, with ANNALS_TEST_BINARY set");
  process.exitCode = 1;
}
