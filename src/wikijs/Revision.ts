/** A page's state as a short hash. It leaves out `updatedAt`, which moves when a linked page is created. */
import { createHash } from "node:crypto";
import type { Fields } from "./Operations.ts";
import * as PageList from "./PageList.ts";

const hash = ({ content, title, description, tags, isPublished }: Fields, ...salt: string[]) => {
  const parts = [content, title, description, PageList.normalTags(tags), isPublished, ...salt];
  return createHash("sha256").update(JSON.stringify(parts)).digest("hex").slice(0, 16);
};

/** For a caller who has seen all of the text, and so may replace it. */
export const whole = (page: Fields): string => hash(page);

/** For a caller who has seen only part of the text. Salted, so that it cannot be turned into a whole revision. */
export const partial = (page: Fields): string => `part-${hash(page, "part")}`;

export const isPartial = (revision: string): boolean => revision.startsWith("part-");

export const matches = (revision: string, page: Fields): boolean =>
  revision === (isPartial(revision) ? partial(page) : whole(page));
