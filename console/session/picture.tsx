import { useRef } from "preact/hooks";
import type { Session } from "../../client/index.ts";
import type { SessionFile } from "../../src/api/files.ts";
import { Problem } from "../parts/states.tsx";
import { useLoad } from "../requests.ts";

const MOST_BYTES = 10 * 2 ** 20;
const MOST_PIXELS_A_SIDE = 1600;

/** SVG is a document, which can hold scripts and links, so it is only ever downloaded. */
export const isPicture = ({ content_type, size }: SessionFile): boolean =>
  /^image\/(?:png|jpeg|gif|webp|avif|bmp)$/.test(content_type) && size <= MOST_BYTES;

/** Only its pixels reach the page. It has no address, so the page's policy need allow none. */
export function Picture({ session, file }: { session: Session; file: SessionFile }) {
  const canvas = useRef<HTMLCanvasElement>(null);
  const { value: drawn, error } = useLoad(async () => {
    const bytes = await (await session.files.get(file.name)).blob();
    const image = await createImageBitmap(bytes).catch(() => {
      throw new Error("This file is not an image that the browser can show.");
    });
    const scale = Math.min(1, MOST_PIXELS_A_SIDE / Math.max(image.width, image.height));
    const [width, height] = [Math.ceil(image.width * scale), Math.ceil(image.height * scale)];
    if (canvas.current) Object.assign(canvas.current, { width, height });
    canvas.current?.getContext("2d")?.drawImage(image, 0, 0, width, height);
    image.close();
    return true;
  }, [file.created_at]);
  return (
    <>
      <canvas ref={canvas} class="picture" role="img" aria-label={file.name} hidden={!drawn} />
      <Problem error={error} />
    </>
  );
}
