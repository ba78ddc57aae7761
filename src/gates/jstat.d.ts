declare module 'jstat' {
  const jStat: {
    studentt: { cdf(t: number, df: number): number; inv(probability: number, df: number): number };
    ibeta(x: number, a: number, b: number): number;
  };
  export default jStat;
}
