# Lets the web profile of DSH's 0.2.1rc2 wheel start. Pass it with --patch. It has nothing to do with the plugin.

# This row imports a package that the wheel packs only beneath others.
# `disabled` is the one expression evaluated before that import, so the redirect is put there.
- id: workspace-controller
  disabled:
    __jsExpr: |
      (() => {
        globalThis.directoryPickerRedirect ??= process.getBuiltinModule('node:module').registerHooks({
          resolve(specifier, context, nextResolve) {
            if (specifier !== '@deepseek-ai/dsh-host-directory-picker') return nextResolve(specifier, context)
            const [packages] = context.parentURL.split('dsh-web-app/')
            if (packages === context.parentURL) return nextResolve(specifier, context)
            const parentURL = packages + 'dsh-host-directory-picker-browse/lib/index.js'
            return nextResolve(specifier, { ...context, parentURL })
          },
        })
        return false
      })()

# Its dependencies are not in the wheel.
- id: office-to-pdf
  disabled: true
