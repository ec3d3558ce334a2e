export { EvaluationReport, type ReportedModel } from './evaluation-report';
export { PredictionReport } from './prediction-report';
export type { ReportOptions } from './results';
export { type SweepReportOptions, writeSweepReport } from './sweep-report';
