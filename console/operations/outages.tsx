import type { Endpoint } from "../../client/index.ts";
import { everyOne, useAccess } from "../access.ts";
import { entryLink } from "../configuration/kind.ts";
import { moment } from "../format.ts";
import { usePolling } from "../requests.ts";

/** It follows the endpoint's name. */
export const outageText = ({ since, last_failed_at }: NonNullable<Endpoint["outage"]>): string =>
  `has been down since ${moment(since)}. A request last failed on ${moment(last_failed_at)}.`;

/** A notice for each endpoint that is down, if the key may list them. */
export function Outages() {
  const { baton, role } = useAccess();
  const list = async () => (role === "configure" ? everyOne(baton.endpoints) : []);
  const { value: endpoints = [] } = usePolling(list, []);
  return (
    <>
      {endpoints.map(
        ({ name, outage }) =>
          outage && (
            <p key={name} class="notice" role="status">
              The endpoint <a href={entryLink("endpoints", name)}>{name}</a> {outageText(outage)}
            </p>
          ),
      )}
    </>
  );
}
