// Paths that open their file.
import { type ComponentChildren, createContext } from "preact";
import { useContext, useEffect, useState } from "preact/hooks";
import { ask, host, root } from "../bridge";
import { IconButton } from "../controls";

const REFERENCE = /^([^\s:#]{1,300})(?:(?::|#L)(\d+)(?:[-:]L?\d+)?)?$/;
const FILE_LIKE = /(?<![\w./-])([\w./-]{2,200}\.[A-Za-z]\w{0,9}(?::\d+)?)/;

/** False for a task's words, since the workspace's file of that name is not the one that they mean. */
export const NamesOwnFiles = createContext(true);

export function FileLink({ path, line, children }: { path: string; line?: number; children?: ComponentChildren }) {
  return (
    <button type="button" class="link" title={`Open ${shortPath(path)}`} onClick={() => host.openFile(path, line)}>
      {children ?? shortPath(path)}
    </button>
  );
}

export function OpenButton({ path, line }: { path: string; line?: number }) {
  return <IconButton icon="go-to-file" label={`Open ${shortPath(path)}`} onClick={() => host.openFile(path, line)} />;
}

/** A link if `reference`, such as `src/app.py:12`, names a file of the workspace, and plain otherwise. */
export function MaybeFile({ reference, children }: { reference: string; children: ComponentChildren }) {
  const [, path, line] = (useContext(NamesOwnFiles) ? REFERENCE.exec(reference) : null) ?? [];
  const [found, setFound] = useState<string>();
  useEffect(() => {
    if (path && /[./]/.test(path)) void ask.isFile(path).then((is) => setFound(is ? path : undefined));
  }, [path]);
  if (!path || found !== path) return <>{children}</>;
  return (
    <FileLink path={path} line={Number(line) || undefined}>
      {children}
    </FileLink>
  );
}

/** Prose in which each word that names a file of the workspace is a link. */
export function withFileLinks(text: string): ComponentChildren {
  return text
    .split(FILE_LIKE)
    .map((part, index) => (index % 2 ? <MaybeFile reference={part}>{part}</MaybeFile> : part));
}

export function shortPath(path: string): string {
  const inside = path.startsWith(root.value) && /^[\\/]/.test(path.slice(root.value.length));
  return inside ? path.slice(root.value.length + 1) : path;
}

export function splitPath(path: string): { folder: string; name: string } {
  const short = shortPath(path);
  const cut = short.search(/[^\\/]+[\\/]?$/);
  return { folder: short.slice(0, Math.max(cut - 1, 0)), name: short.slice(Math.max(cut, 0)) };
}

export function baseName(path: string): string {
  return path.split(/[\\/]/).findLast(Boolean) ?? path;
}
