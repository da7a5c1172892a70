// Builds bundle/. It is committed, because a git install runs no build.
import { readFile, rename, writeFile } from 'node:fs/promises'
import { fileURLToPath } from 'node:url'
import { build } from 'esbuild'

const root = new URL('..', import.meta.url)
const { version } = JSON.parse(await readFile(new URL('package.json', root), 'utf8'))

const { outputFiles } = await build({
  absWorkingDir: fileURLToPath(root),
  entryPoints: {
    index: 'src/index.ts',
    plugin: 'src/plugin.ts',
    companion: 'src/companion/index.ts',
    park: 'src/companion/park.ts',
  },
  outdir: 'bundle',
  bundle: true,
  packages: 'external',
  platform: 'node',
  format: 'esm',
  target: 'node22',
  write: false,
  define: { PLUGIN_VERSION: JSON.stringify(version) },
  banner: { js: '// Generated from src/ by "npm run build". Do not edit.' },
  plugins: [
    {
      // The entry loads the rest as a file of its own, so that it can catch a failed import.
      name: 'separate-plugin',
      setup: (builder) =>
        builder.onResolve({ filter: /^\.\/plugin\.ts$/ }, ({ kind }) =>
          kind === 'dynamic-import' ? { path: './plugin.js', external: true } : undefined,
        ),
    },
  ],
})

// A host that is booting from this folder must never read half a file.
for (const { path: built, text } of outputFiles) {
  // pi hands its own modules only to files that it compiles. A .js file would import a second copy of pi.
  const path = built.replace(/companion\.js$/, 'companion.ts')
  await writeFile(`${path}.${process.pid}`, text)
  await rename(`${path}.${process.pid}`, path)
}
