export const toolCount = 20;

const line = 'Sources/Weather/Forecast.swift:42:13: warning: variable "total" was never mutated\n';

/** Text with quotes and line breaks to escape, as real results have. */
export const buildLog = (bytes) => line.repeat(Math.ceil(bytes / line.length)).slice(0, bytes);
