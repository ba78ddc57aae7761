/** A browser entry with all that it imports, as the text of one minified script. */
declare module '*?bundle' {
  const script: string;
  export default script;
}
