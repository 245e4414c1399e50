// What the host can call.

/** @param {number} documentId */
function start(documentId) {
  install(documentId, {
    adopt,
    aim,
    aimThrough,
    ancestors,
    arm,
    boxes,
    chooseOptions,
    chosenOptions,
    disarm,
    dragDrop,
    dragEnd,
    dragStart,
    field,
    fileInput,
    focused,
    isChecked,
    isHovered,
    metrics,
    news,
    nextChange,
    onScreen,
    optionLabels,
    outOfFrame,
    pointed,
    query,
    quiet,
    reveal,
    scroll,
    selectOf,
    takeDragOutcome,
    takeSuspects,
    watchFiles,
    filesTaken: () => filesTaken(),
    /** @type {(locale: string | null, timeZone: string | null) => string} why they are not valid, if they are not */
    checkRegion: (locale, timeZone) => {
      try {
        new Intl.DateTimeFormat(locale ?? undefined, { timeZone: timeZone ?? undefined }).format();
        return "";
      } catch (error) {
        return /** @type {Error} */ (error).message;
      }
    },
    painted: () => nextFrame().then(nextFrame),
    /** @type {(id: number) => Element[]} */
    elements: (id) => [element(id)],
    /** @type {(id: number) => boolean} */
    exists: (id) => findElement(id) !== undefined,
    status: () => ({
      readyState: Reflect.get(Document.prototype, "readyState", document),
      ageMs: performance.now(),
    }),
    /** @type {(sources: string[]) => number} the first that is the body of a function; -1 if none is */
    firstValid: (sources) =>
      sources.findIndex((source) => {
        try {
          return Boolean(new Function(source));
        } catch {
          return false;
        }
      }),
  });
}
