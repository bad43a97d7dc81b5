import { createContext } from "preact";
import { useContext, useState } from "preact/hooks";
import type { Session } from "../../client/index.ts";
import type { SessionFile } from "../../src/api/files.ts";
import { sizeText, visible } from "../../src/api/text.ts";
import { Latest } from "../parts/folding.tsx";
import { Icon } from "../parts/icon.tsx";
import { Problem } from "../parts/states.tsx";
import { useAction } from "../requests.ts";
import { download } from "./download.ts";
import { isPicture, Picture } from "./picture.tsx";
import type { RunProps } from "./views.ts";

const MOST_FILES = 8;
const PICTURES_AT_ONCE = 4;

/** The session's files as they are now, by name. Undefined until they have been read. */
export const FilesContext = createContext<Map<string, SessionFile> | undefined>(undefined);

export function Attachments({ run, session }: RunProps) {
  const isNewer = ({ created_at }: SessionFile) => created_at > run.queuedAt;
  return <FileList title="Attachments" names={run.attached} session={session} isNewer={isNewer} />;
}

/** Its events do not name the files that its workers wrote, and the list has none that are gone. */
export function WrittenFiles({ run, session }: RunProps) {
  const listed = [...(useContext(FilesContext)?.values() ?? [])];
  const own = listed.filter((file) => file.run === run.id).map(({ name }) => name);
  const names = [...new Set([...run.written, ...own])];
  const isNewer = (file: SessionFile) => file.run !== run.id;
  return <FileList title="Files written" names={names} session={session} isNewer={isNewer} />;
}

function FileList(props: {
  title: string;
  names: string[];
  session: Session;
  /** A session keeps one file of each name, which need not be the one that this run knew. */
  isNewer(file: SessionFile): boolean;
}) {
  const { title, names, session, isNewer } = props;
  const files = useContext(FilesContext);
  if (!files || names.length === 0) return null;
  return (
    <section class="files" aria-label={title}>
      <h4>{title}</h4>
      <Latest of={names} most={MOST_FILES} noun="file">
        {(name, at) => {
          const file = files.get(name);
          if (!file) {
            return (
              <p key={name} class="muted small">
                <bdi>{visible(name)}</bdi> has been deleted.
              </p>
            );
          }
          const replaced = isNewer(file);
          const shown = !replaced && names.length - at <= PICTURES_AT_ONCE;
          return <FileRow key={name} session={session} file={file} {...{ replaced, shown }} />;
        }}
      </Latest>
    </section>
  );
}

/** With `shown`, an image is loaded without being asked for. */
export function FileRow(props: {
  session: Session;
  file: SessionFile;
  replaced?: boolean;
  shown?: boolean;
}) {
  const { session, file, replaced } = props;
  const { busy, error, run } = useAction();
  const [chosen, choose] = useState<boolean | null>(null);
  const shown = chosen ?? props.shown ?? false;
  const name = visible(file.name);
  const save = async () => download(file.name, await (await session.files.get(file.name)).blob());
  return (
    <div class="file">
      <div class="heading">
        <button
          type="button"
          class="quiet download"
          aria-label={`Download ${name}`}
          aria-disabled={busy}
          onClick={() => run(save)}
        >
          <Icon name="load" /> <bdi>{name}</bdi>
        </button>
        <small>
          {sizeText(file.size)}
          {replaced && ", replaced since"}
        </small>
        {isPicture(file) && (
          <button
            type="button"
            class="quiet"
            aria-label={`${shown ? "Hide" : "Show"} ${name}`}
            aria-expanded={shown}
            onClick={() => choose(!shown)}
          >
            {shown ? "Hide" : "Show"}
          </button>
        )}
      </div>
      {shown && isPicture(file) && <Picture session={session} file={file} />}
      <Problem error={error} />
    </div>
  );
}
