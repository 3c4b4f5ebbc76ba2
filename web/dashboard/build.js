// Builds dist from src and public. It is committed, so that building alogd needs no Node.
import { cp, rm } from "node:fs/promises";
import { build } from "esbuild";

await rm("dist", { recursive: true, force: true });
await cp("public", "dist", { recursive: true });
const options = { bundle: true, minify: true, charset: "utf8", target: "es2023", outdir: "dist" };
await build({
  ...options,
  entryPoints: { app: "src/main.tsx" },
  banner: { js: "/*! alogd dashboard, MIT. Includes Preact, Copyright Jason Miller, MIT. */" },
});
await build({
  ...options,
  entryPoints: { style: "src/styles/all.css", "demo/shop": "src/demo/shop.ts", "demo/style": "src/demo/shop.css" },
});
