// Pasted and dropped images, made small enough for a model.
import type { ImageContent } from "../../shared/protocol";

const LONGEST_SIDE = 2000;
const MOST_BYTES = 3_000_000;
const AS_THEY_ARE = /^image\/(png|jpeg|gif|webp)$/;

export function imagesIn(transfer: DataTransfer | null): File[] {
  return [...(transfer?.files ?? [])].filter(({ type }) => AS_THEY_ARE.test(type));
}

export async function toAttachment(file: File): Promise<ImageContent> {
  // One that cannot be decoded goes as it is, and the backend says what is wrong with it.
  const image = await shrunk(file).catch(() => file);
  const address = await new Promise<string>((resolve) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result as string);
    reader.readAsDataURL(image);
  });
  return { type: "image", mimeType: image.type, data: address.slice(address.indexOf(",") + 1) };
}

async function shrunk(file: File): Promise<Blob> {
  const bitmap = await createImageBitmap(file);
  const scale = Math.min(1, LONGEST_SIDE / Math.max(bitmap.width, bitmap.height));
  if (scale === 1 && file.size <= MOST_BYTES) return file;
  const canvas = new OffscreenCanvas(Math.ceil(bitmap.width * scale), Math.ceil(bitmap.height * scale));
  canvas.getContext("2d")?.drawImage(bitmap, 0, 0, canvas.width, canvas.height);
  return canvas.convertToBlob({ type: "image/webp", quality: 0.9 });
}
