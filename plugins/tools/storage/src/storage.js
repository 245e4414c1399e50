/** @param {PageHost} page */
function setup(page) {
  /** @param {string} namespace */
  function open(namespace) {
    try {
      return namespace === "session" ? sessionStorage : localStorage;
    } catch {
      const where = location.href.slice(0, 80);
      throw page.failure("ScriptError", `${where} has no web storage; navigate to the site whose storage you want`);
    }
  }

  /** @type {(storage: Storage, key: string) => {key: string, value: string | undefined}} */
  const item = (storage, key) => ({ key: key.toWellFormed(), value: storage.getItem(key)?.toWellFormed() });

  return {
    /** @type {(namespace: string, key: string) => object} */
    get: (namespace, key) => item(open(namespace), key),

    /** @type {(namespace: string, key: string, value: string) => null} */
    set(namespace, key, value) {
      const storage = open(namespace);
      try {
        storage.setItem(key, value);
      } catch {
        throw page.failure("TooLarge", "the value does not fit in this site's storage; nothing was changed");
      }
      return null;
    },

    /** @param {string} namespace */
    list(namespace) {
      const storage = open(namespace);
      return Array.from({ length: storage.length }, (_, index) => item(storage, storage.key(index) ?? ""));
    },
  };
}
