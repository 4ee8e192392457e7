// A fit request as a curl command and as a Python script. Names and data in them are quoted so as to stay text.

import { address, session } from "./api.js";

const KEY_VARIABLE = "BASISFIT_API_KEY"; // the key itself is never written into a command

const shellWord = (text) => `'${text.replaceAll("'", "'\\''")}'`;

/** For printf's %b. A terminal would act on a pasted tab or control character. */
function escaped(text) {
  const octal = (sign) => `\\0${sign.charCodeAt(0).toString(8).padStart(3, "0")}`;
  const short = { "\\": "\\\\", "\n": "\\n", "\t": "\\t" };
  return text.replace(/[^ -[\]-~\u0080-\uffff]/g, (sign) => short[sign] ?? octal(sign));
}

/** `source` is `{ file }`, with the `text` if that is to be written into the command. */
export function curl(request, { file, text }) {
  // Within double quotes, curl takes ; and , as part of the name.
  const path = text ? "-" : `"./${file.name.replace(/["\\]/g, "\\$&")}"`;
  return [
    `curl --silent --show-error ${shellWord(address("fit"))}`,
    session.key && `--header "Authorization: Bearer $${KEY_VARIABLE}"`,
    `--form-string ${shellWord(`request=${JSON.stringify(request)}`)}`,
    `--form ${shellWord(`file=@${path}`)}`,
  ]
    .filter(Boolean)
    .join(" \\\n  ")
    .replace(/^/, () => (text ? `printf %b ${shellWord(escaped(text))} |\n` : ""));
}

/** JSON's strings and numbers are Python's too. */
function literal(value) {
  if (typeof value === "boolean") return value ? "True" : "False";
  if (Array.isArray(value)) return `[${value.map(literal).join(", ")}]`;
  return typeof value === "object" ? `{${entries(value).join(", ")}}` : JSON.stringify(value);
}

const entries = (object) => Object.entries(object).map(([name, value]) => `${literal(name)}: ${literal(value)}`);

export function python(request, { file, text }) {
  return [
    "import json",
    ...(session.key ? ["import os"] : []),
    ...(text ? [] : ["from pathlib import Path"]),
    "",
    "import httpx",
    "",
    "request = {",
    ...entries(request).map((entry) => `    ${entry},`),
    "}",
    `table = ${text ? `${literal(text)}.encode()` : `Path(${literal(file.name)}).read_bytes()`}`,
    "response = httpx.post(",
    `    ${literal(address("fit"))},`,
    '    data={"request": json.dumps(request)},',
    '    files={"file": table},',
    ...(session.key ? [`    headers={"Authorization": "Bearer " + os.environ["${KEY_VARIABLE}"]},`] : []),
    "    timeout=120,",
    ")",
    "if response.is_error:",
    "    raise SystemExit(response.text)",
    "fit = response.json()",
    'print(json.dumps({name: fit[name] for name in ("terms", "coefficients", "standard_errors", "warnings")}))',
    "",
  ].join("\n");
}

export const keyAdvice = () => (session.key ? `Set ${KEY_VARIABLE} to the key first.` : "");
