import { useState } from "preact/hooks";
import type { KeySummary } from "../../client/index.ts";
import { useAccess } from "../access.ts";
import { moment } from "../format.ts";
import { Form } from "../forms/form.tsx";
import { Loaded } from "../parts/states.tsx";
import { useFreshLoad } from "../requests.ts";
import { Confirm } from "./confirm.tsx";
import { Copyable } from "./copyable.tsx";
import { useVariants } from "./schemas.ts";

type Issued = KeySummary & { key: string };

const nameOf = ({ description, id }: KeySummary) => description || id;

export function Keys() {
  const { baton } = useAccess();
  const keys = useFreshLoad(() => baton.keys.list(), []);
  const variants = useVariants("POST /v1/keys", {});
  // Only here, so that it is gone once the page is left.
  const [issued, setIssued] = useState<Issued | null>(null);
  const changed = (secret: Issued | null) => {
    // After the question has closed, which takes the focus back to its button.
    setTimeout(() => setIssued(secret));
    keys.reload();
  };
  return (
    <>
      <p class="muted">What programs and people sign in with. Baton keeps only a hash of each.</p>
      {issued && (
        <section class="notice outcome" aria-label="The new secret">
          <Copyable
            key={issued.key}
            label={`Secret of ${nameOf(issued)}`}
            text={issued.key}
            focused
          />
          <p>Copy it now. It is never shown again.</p>
        </section>
      )}
      <Loaded from={keys}>
        {({ data }) => (
          <ul class="card rows" aria-label="The keys">
            {data.map((key) => (
              <KeyRow
                key={key.id}
                of={key}
                rotated={changed}
                revoked={() => changed(issued?.id === key.id ? null : issued)}
              />
            ))}
          </ul>
        )}
      </Loaded>
      <section class="card panel alone">
        <h2>New key</h2>
        <Loaded from={variants}>
          {([variant]) => (
            <Form
              id="new/keys"
              label="New key"
              fields={variant?.fields ?? []}
              common={["description", "role", "expires_in_seconds"]}
              action={["Create", "Creating…"]}
              submit={({ values }) => baton.keys.create(values).then(changed)}
            />
          )}
        </Loaded>
      </section>
    </>
  );
}

function KeyRow(props: { of: KeySummary; rotated(key: Issued): void; revoked(): void }) {
  const { id, role, created_at, expires_at } = props.of;
  const { baton, identity } = useAccess();
  const isInUse = id === identity?.key.id;
  const object = `the key ${nameOf(props.of)}`;
  return (
    <li>
      <div class="toolbar">
        <p>
          <b>{nameOf(props.of)}</b> <span class="tag">{role}</span>{" "}
          {isInUse && <span class="tag warn">In use here</span>}
          <br />
          <small>
            {id} · made {moment(created_at)}
            {expires_at && ` · ends ${moment(expires_at)}`}
          </small>
        </p>
        {/* Rotating it would sign this page out before its new secret was copied. */}
        {!isInUse && (
          <Confirm
            verb="Rotate"
            object={object}
            act={() => baton.keys.rotate(id).then(props.rotated)}
          >
            It gets a new secret. The old one stops working, as do the tokens that it made.
          </Confirm>
        )}
        <Confirm
          verb="Revoke"
          object={object}
          act={() => baton.keys.revoke(id).then(props.revoked)}
        >
          It stops working, as do the tokens that it made.
          {isInUse && " You are signed out, and need another key to come back."}
        </Confirm>
      </div>
    </li>
  );
}
