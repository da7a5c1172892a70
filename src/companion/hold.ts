/** Keeps pi's run waiting until the host lets it go on. pi has one run at a time. */
export class Hold {
  #isOpen = false
  #release = (): void => {}

  open(): void {
    this.#isOpen = true
    this.#release()
  }

  close(): void {
    this.#isOpen = false
  }

  /** Also returns when the run is aborted, since pi waits for that before it compacts or shuts down. */
  async pass(signal?: AbortSignal): Promise<void> {
    if (this.#isOpen || signal?.aborted) return
    const { promise, resolve } = Promise.withResolvers<void>()
    this.#release = resolve
    signal?.addEventListener('abort', () => resolve(), { once: true })
    await promise
  }
}
