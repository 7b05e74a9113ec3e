// Preloaded into the service. A listing of BLOCKED_FOLDER takes a thread of Node's, until BLOCKING_PIPE is opened.
const fs = require("node:fs/promises");

const { readdir } = fs;
fs.readdir = async (path, ...rest) => {
  if (path.startsWith(process.env.BLOCKED_FOLDER)) await fs.open(process.env.BLOCKING_PIPE);
  return readdir(path, ...rest);
};
