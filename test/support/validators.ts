/** The official client's check of results, with each schema compiled once instead of for every client that lists it. */
import { AjvJsonSchemaValidator } from "@modelcontextprotocol/sdk/validation/ajv-provider.js";

const ajv = new AjvJsonSchemaValidator();
const bySchema = new Map();

export const jsonSchemaValidator = {
  getValidator(schema) {
    const text = JSON.stringify(schema);
    if (!bySchema.has(text)) bySchema.set(text, ajv.getValidator(schema));
    return bySchema.get(text);
  },
};
