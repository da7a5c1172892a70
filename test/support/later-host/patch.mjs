/** Replaces or adds a method for every context. `method` gets the original first, bound for the caller. */
export function patch(ctx, service, name, method) {
  const prototype = Object.getPrototypeOf(service)
  const original = prototype[name]
  ctx.effect(() => {
    prototype[name] = function (...args) {
      return method(original?.bind(this), ...args)
    }
    return () => {
      prototype[name] = original
    }
  })
}

/** Also on stderr, because the host contains many errors. */
export function enforce(condition, rule) {
  if (condition) return
  const error = new Error(`later-host: ${rule}`)
  console.error(error.stack)
  throw error
}

/** The plugin's agents. */
export const laterAgents = new WeakSet()
