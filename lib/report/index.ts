export { writeAuditReport } from './audit-report';
export { EvaluationReport, type ReportedModel } from './evaluation-report';
export { PredictionReport } from './prediction-report';
export type { ReportOptions } from './results';
export { SimilarReport } from './similar-report';
export { type SweepReportOptions, writeSweepReport } from './sweep-report';
