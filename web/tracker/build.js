// Bundles src into alog.js, which is committed so that building alogd needs no Node.
import { writeFile } from "node:fs/promises";
import { build } from "esbuild";
import { minify } from "terser";

const { outputFiles } = await build({
  entryPoints: ["src/main.ts"],
  bundle: true,
  format: "iife",
  target: "es2017",
  write: false,
});
// What terser makes compresses better than what esbuild's own minifier does.
const { code } = await minify(outputFiles[0].text, {
  ecma: 2017,
  compress: { passes: 2 },
  format: {
    ascii_only: true,
    comments: false,
    preamble: "/*! alogd tracker, MIT. Includes web-vitals, Copyright Google LLC, Apache-2.0. */",
  },
});
await writeFile("alog.js", `${code}\n`);
