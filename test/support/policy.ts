import { column } from "../../src/config/Option.ts";
import { type Policy, policyOptions } from "../../src/config/Policy.ts";

export const defaultPolicy: Policy = column(policyOptions, "default");
