// The client of the /v1 API. The login cookie carries the token.

// The API's hints are for programs and for the command line.
const hints = {
  invalid: "Correct it and try again.",
  unsettled: "Try again once the index is idle.",
  parked: "The overview lists the parked rows, and can retry them.",
  expired: "That is older than what the index keeps.",
};

/** Where to look for what was not found, which only the message tells. */
function whereToLook(message) {
  if (/https?:\/\//.test(message)) return "Pages lists every URL that the index knows.";
  return /\bmark\b/.test(message) ? "Marks lists the marks that there are." : null;
}

/** A failure in the API's shape. The code "unreachable" means that no answer came. */
class Failure extends Error {
  constructor({ code, message, hint }) {
    super(message);
    Object.assign(this, { code, hint: code === "not_found" ? whereToLook(message) : (hints[code] ?? hint) });
  }
}

const unreachable = () =>
  new Failure({ code: "unreachable", message: "The daemon does not answer.", hint: "Check that 'percolator serve' is running." });

/** A query string, with its question mark, of the parameters that have a value. An array repeats its name. */
export function query(parameters = {}) {
  const pairs = Object.entries(parameters).filter(([, value]) => value).flatMap(([name, value]) => [value].flat().map((item) => [name, item]));
  const text = new URLSearchParams(pairs).toString();
  return text && `?${text}`;
}

/** The address of an operation. */
export const address = (operation, parameters) => `v1/${operation}${query(parameters)}`;

async function request(operation, parameters, options) {
  const response = await fetch(address(operation, parameters), options).catch(() => Promise.reject(unreachable()));
  if (response.ok) return response;
  // A proxy answers for a daemon that has gone, in a shape of its own.
  const body = await response.json().catch(() => null);
  throw body?.error?.code ? new Failure(body.error) : unreachable();
}

export const get = async (operation, parameters, signal) => (await request(operation, parameters, { signal })).json();

export const getText = async (operation, parameters, signal) => (await request(operation, parameters, { signal })).text();

export const remove = async (operation, parameters) => (await request(operation, parameters, { method: "DELETE" })).json();

/** Posts a request, or an array of records as JSON Lines. */
export async function post(operation, body = {}, parameters = {}) {
  const options = { method: "POST", headers: { "Content-Type": "application/json" }, body: [body].flat().map((record) => JSON.stringify(record)).join("\n") };
  return (await request(operation, parameters, options)).json();
}

const longestLine = 256 * 1024;

/** Yields the lines of a response, each cut at `longest`. Leaving the loop hangs up. */
async function* lines(response, longest) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  try {
    for (let line = ""; ; ) {
      const { done, value } = await reader.read().catch(() => Promise.reject(unreachable()));
      if (done) return;
      for (const [i, piece] of value.split("\n").entries()) {
        if (i > 0) {
          yield line;
          line = "";
        }
        line += piece.slice(0, longest - line.length);
      }
    }
  } finally {
    reader.cancel().catch(() => {}); // it has failed already
  }
}

/**
 * Reads the first `limit` records of a list, and says whether there are more.
 *
 * Some records end in an array of any length. Given the `separator` that begins each later
 * element, only the start of a very long one is kept, and the record is marked `clipped`.
 */
export async function list(operation, parameters, { limit, signal, separator }) {
  const records = [];
  const longest = separator ? longestLine : Infinity;
  for await (const line of lines(await request(operation, parameters, { signal }), longest)) {
    const record = JSON.parse(line.length < longest ? line : `${line.slice(0, line.lastIndexOf(separator))}],"clipped":true}`);
    if (record.error?.code) throw new Failure(record.error); // a record may have an error of its own, as text
    if (records.length === limit) return { records, more: true };
    records.push(record);
  }
  return { records, more: false };
}
