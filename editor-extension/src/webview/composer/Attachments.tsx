// What is attached to a message, as chips.
import { PROBLEMS_URI } from "../../shared/draft";
import type { ContentBlock } from "../../shared/entries";
import { Icon, IconButton } from "../controls";
import { FileLink, splitPath } from "../text/FileLink";

export function Attachments({ blocks, onRemove }: { blocks: ContentBlock[]; onRemove?: (index: number) => void }) {
  if (!blocks.length) return null;
  return (
    <ul class="chips" aria-label="Attachments">
      {blocks.map((block, index) => (
        <li>
          <Chip block={block} />
          {onRemove && <IconButton icon="close" label="Remove the attachment" onClick={() => onRemove(index)} />}
        </li>
      ))}
    </ul>
  );
}

function Chip({ block }: { block: ContentBlock }) {
  if (block.type === "text") return <>{block.text}</>;
  if (block.type === "image") return <img src={`data:${block.mimeType};base64,${block.data}`} alt="Attached image" />;
  const { uri } = block.type === "resource" ? block.resource : block;
  if (uri === PROBLEMS_URI) {
    return (
      <>
        <Icon name="warning" /> Problems
      </>
    );
  }
  const [path = "", lines] = decodeURIComponent(uri.replace(/^file:\/\//, "")).split(/#L(?=[\d-]+$)/);
  return (
    <>
      <Icon name={lines ? "selection" : path.endsWith("/") ? "folder" : "file"} />
      <FileLink path={path} line={lines ? parseInt(lines) : undefined}>
        {splitPath(path).name}
        {lines && `:${lines}`}
      </FileLink>
    </>
  );
}
