/** What the host passes to the `setup` function of a library that a plugin runs with `script.call`. */
interface PageHost {
  /** The id of an element, or of the document. The same node always has the same id. */
  handle(node: Element | Document): number;
  /** The element that has this id. Throws `NodeGone` if it has left the page. */
  element(id: number): Element;
  /** The element's shadow root: an open one, or a closed one that the host has found. */
  shadowRoot(element: Element): ShadowRoot | null;
  /**
   * Asks the host to look for a closed shadow root on an element that could have one. `likely` ones are
   * always checked; others once, and only while they are few. If one turns up, the document is read again.
   */
  suspect(element: Element, likely: boolean): void;
  /** Resolves after the next frame and the timers that were due by then, or after 60 ms if no frame comes. */
  nextFrame(): Promise<void>;
  /** An error that reaches the caller with this kind, such as `NotEditable`. Throw it. */
  failure(kind: string, message: string): Error;
  /** Aborted when the host replaces this library. Observers and listeners should end with it. */
  signal: AbortSignal;
}
