import { expect, test } from 'vitest'
import { shimTarget, windowsFileNames, windowsPathFolders } from '../../src/pi/windows.ts'

test('reads PATH in any casing and keeps only absolute folders', () => {
  const Path = 'C:\\Program Files\\nodejs;;.;bin;\\rooted;C:here;"D:\\R&D;x";\\\\server\\tools'
  expect(windowsPathFolders({ Path })).toEqual(['C:\\Program Files\\nodejs', 'D:\\R&D;x', '\\\\server\\tools'])
  expect(windowsPathFolders({})).toEqual([])
})

test('tries the extensions of PATHEXT that can be started, in its order', () => {
  expect(windowsFileNames('pi', { PathExt: '.CMD;.VBS;.JS;;.EXE' })).toEqual(['pi.cmd', 'pi.exe'])
  expect(windowsFileNames('pi-1.11', {})).toEqual(['pi-1.11.com', 'pi-1.11.exe', 'pi-1.11.bat', 'pi-1.11.cmd'])
  expect(windowsFileNames('C:\\a b\\pi.CMD', {})).toEqual(['C:\\a b\\pi.CMD'])
})

test.each([
  ['npm', 'endLocal & title %COMSPEC% & "%_prog%"  "%dp0%\\node_modules\\pi\\cli.js" %*', 'node_modules/pi/cli.js'],
  ['pnpm', '  "%~dp0\\node.exe"  "%~dp0\\..\\R&D tools\\cli.js" %*', '../R&D tools/cli.js'],
  ['another drive', '  node  "D:\\R&D tools\\cli.js" %*', 'D:/R&D tools/cli.js'],
  ['a binary', '"%dp0%\\node_modules\\pi\\pi.exe"   %*', 'node_modules/pi/pi.exe'],
  ['PowerShell', '& "node$exe"  "$basedir/node_modules/pi/cli.js" $args', 'node_modules/pi/cli.js'],
  ['extra flags', 'node "%~dp0\\cli.js" --offline %*', undefined],
  ['another variable', 'node "%APPDATA%\\cli.js" %*', undefined],
  ['the working directory', 'node "cli.js" %*', undefined],
])('reads the target of a shim: %s', (_, line, target) => {
  expect(shimTarget(['@ECHO off', 'IF EXIST "%dp0%\\node.exe" (', ')', line, ''].join('\r\n'))).toBe(target)
})
