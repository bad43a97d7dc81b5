/** The keys of a tenant's objects in the bucket. Its keys begin with its internal id. */
export async function objectsOf(baton, { key }) {
  const bucket = await baton.worker().getR2Bucket("BATON_FILES");
  const { objects } = await bucket.list({ prefix: `${/_([0-9a-f]{24})_/.exec(key)[1]}/` });
  return objects.map((object) => object.key);
}
