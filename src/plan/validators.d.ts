/** The schema, compiled by AJV when the package is built: compiling it at every start takes a tenth of a second. */
declare module '*/plan.schema.json?validators' {
  import type { ValidateFunction } from 'ajv';

  const validators: Record<'plan' | 'server' | 'workload' | 'phase', ValidateFunction>;
  export default validators;
}
