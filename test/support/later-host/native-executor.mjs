// Stands for dsh-tool-executor-native, which has no default export.
export const inject = ['tools']

export function apply(ctx) {
  ctx.tools.presentAs('native')
}
