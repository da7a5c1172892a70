import { mkdirSync, realpathSync, statSync } from 'node:fs'
import { homedir, tmpdir } from 'node:os'
import { isAbsolute, join, relative, resolve, sep } from 'node:path'
import { cache } from '../setup/paths.mjs'

export interface Folders {
  /** DSH's home, which also holds the installed plugin and pi. */
  home: string
  runtime: string
  workspace: string
}

/** The model may write anywhere in the workspace, so nothing that DSH runs or trusts may share a path with it. */
export function chooseFolders(argument: string | undefined): Folders {
  const data = resolve(process.env.XDG_DATA_HOME || join(homedir(), '.local', 'share'), 'dsh-inline-pi-agent')
  const home = created(join(data, 'home'))
  const runtime = realpathSync.native(cache)
  const workspace = argument === undefined ? created(join(data, 'scratch')) : existing(argument)
  for (const [name, folder] of Object.entries({ home, runtime })) {
    const relation = contains(workspace, folder) ? 'contains' : contains(folder, workspace) && 'lies inside'
    if (!relation) continue
    throw new Error(
      `Cannot work in ${workspace}: it ${relation} DSH's ${name} (${folder}), which the model could then rewrite. ` +
        'Name a project folder instead.',
    )
  }
  return { home, runtime, workspace }
}

/** DSH's sandbox leaves the temporary folders writable, whatever the workspace. */
export function isTemporary(folder: string) {
  return ['/tmp', realpathSync.native(tmpdir())].some((temporary) => contains(temporary, folder))
}

function contains(parent: string, child: string) {
  const path = relative(parent, child)
  return path.split(sep)[0] !== '..' && !isAbsolute(path)
}

function created(folder: string) {
  mkdirSync(folder, { recursive: true, mode: 0o700 })
  return realpathSync.native(folder)
}

function existing(argument: string) {
  // npm runs a script in the checkout, and notes where the user typed the command.
  const folder = resolve(process.env.INIT_CWD ?? '.', argument)
  if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory()) throw new Error(`${folder} is not a folder.`)
  return realpathSync.native(folder)
}
