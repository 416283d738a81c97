// The stacks of a kind, and the options that rewrite them.

/**
 * Stack 0 is the empty one, and the others follow depth first, so the stacks that a stack calls are
 * those from it up to its end. No two stacks have the same list of functions.
 * @typedef {object} Forest
 * @property {Int32Array} parents
 * @property {Int32Array} ids the innermost function of each stack
 * @property {Int32Array} ends
 *
 * @typedef {{forest: Forest, map: Int32Array}} Rewrite `map` says where each old stack went
 * @typedef {"focus" | "hide" | "exclude"} Verb
 */

export const DROPPED = -1;

/**
 * @param {Int32Array} parents
 * @param {Int32Array} ids
 * @returns {Forest}
 */
export function makeForest(parents, ids) {
  const ends = new Int32Array(parents.length);
  for (let stack = parents.length - 1; stack >= 0; stack--) {
    ends[stack] ||= stack + 1;
    ends[parents[stack]] ||= ends[stack];
  }
  return { parents, ids, ends };
}

/**
 * For each stack, the nearest one up to itself whose innermost frame the verb keeps, or DROPPED.
 * @param {Forest} forest
 * @param {Verb} verb
 * @param {Uint8Array} isMatch by function
 */
function findSurvivors({ parents, ids }, verb, isMatch) {
  const survivors = new Int32Array(parents.length);
  survivors[0] = verb === "focus" ? DROPPED : 0;
  for (let stack = 1; stack < parents.length; stack++) {
    const outer = survivors[parents[stack]];
    const matches = isMatch[ids[stack]];
    if (verb === "hide") survivors[stack] = matches ? outer : stack;
    else if (verb === "focus") survivors[stack] = matches || outer !== DROPPED ? stack : DROPPED;
    else survivors[stack] = matches || outer === DROPPED ? DROPPED : stack;
  }
  return survivors;
}

/**
 * Applies a verb. Stacks that become equal are joined.
 * @param {Forest} forest
 * @param {Verb} verb
 * @param {Uint8Array} isMatch by function
 * @returns {Rewrite}
 */
export function rewriteForest(forest, verb, isMatch) {
  const count = forest.parents.length;
  const survivors = findSurvivors(forest, verb, isMatch);
  const [firstChild, nextSibling, nextEqual, moved, parents, ids] = Array.from(
    { length: 6 },
    () => new Int32Array(count),
  );
  for (let stack = count - 1; stack > 0; stack--) {
    if (survivors[stack] !== stack) continue;
    const parent = Math.max(survivors[forest.parents[stack]], 0);
    nextSibling[stack] = firstChild[parent];
    firstChild[parent] = stack;
  }
  // Each pending stack heads a list of equal ones, and waits with the number of its new parent.
  const pending = [0, 0];
  const headOf = new Int32Array(isMatch.length);
  const headIsBeneath = new Int32Array(isMatch.length).fill(DROPPED);
  let made = 0;
  for (; pending.length; made++) {
    parents[made] = pending.pop() ?? 0;
    let equal = pending.pop() ?? 0;
    ids[made] = forest.ids[equal];
    do {
      moved[equal] = made;
      for (let child = firstChild[equal]; child; child = nextSibling[child]) {
        const id = forest.ids[child];
        if (headIsBeneath[id] === made) {
          nextEqual[child] = nextEqual[headOf[id]];
          nextEqual[headOf[id]] = child;
        } else {
          headIsBeneath[id] = made;
          headOf[id] = child;
          pending.push(child, made);
        }
      }
      equal = nextEqual[equal];
    } while (equal);
  }
  return {
    forest: makeForest(parents.slice(0, made), ids.slice(0, made)),
    map: survivors.map((stack) => (stack === DROPPED ? DROPPED : moved[stack])),
  };
}

/**
 * The functions of a stack, outermost first.
 * @param {Forest} forest
 * @param {number} stack
 */
export function pathOf({ parents, ids }, stack) {
  const path = [];
  for (; stack; stack = parents[stack]) path.push(ids[stack]);
  return path.reverse();
}

/**
 * The stacks that end in a matching function, and have none further out.
 * @param {Forest} forest
 * @param {Uint8Array} isMatch by function
 */
export function outermostMatches({ ids, ends }, isMatch) {
  const found = [];
  for (let stack = 1; stack < ids.length;) {
    if (isMatch[ids[stack]]) found.push(stack);
    stack = isMatch[ids[stack]] ? ends[stack] : stack + 1;
  }
  return found;
}
