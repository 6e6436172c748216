// What the routes under /console/api give. A time is in milliseconds since 1970, or text in RFC 3339.
import type { Json } from './json';

export type Time = number | string;

export interface Agent {
  name: string;
  path: string;
  initialData: Json;
}

/** A conversation's address. */
export type Target = { agent: string; id: string };

export interface Listed {
  id: string;
  title: string;
  status: 'idle' | 'running' | 'awaiting_approval';
  time: Time;
}

export interface Recent {
  conversations: Listed[];
  hasMore: boolean;
  isCutShort: boolean;
  waiting: number;
}

export interface Wait {
  id: string;
  tool: string;
  input: Json;
  /** An outside call has one, and an approval none. */
  answer_schema?: Json;
  subagent?: string;
  expires_at?: Time;
  yields?: boolean;
}

export interface Timer extends Target {
  name: string;
  dueAt: Time;
  failures: number;
}

export interface Letter extends Target {
  name: string;
  key: string;
  time: Time;
  attempts: number;
  error: string;
}

export interface Inbox {
  entries: (Target & { waits: Wait[] })[];
  letters: Letter[];
  timers: Timer[];
  hasMore: boolean;
}

export interface FileInfo {
  mediaType: string;
  filename: string | null;
}

export interface ResultFile extends FileInfo {
  callId: string;
  commit: number;
  position: number;
}

export interface Failure {
  kind: string;
  message: string;
}

export type ToolStatus = 'not started' | 'running' | 'needs approval' | 'needs an answer' | 'done' | 'failed' | 'denied' | 'stopped';

export type Row = { key: string; submissionId: string } & (
  | { type: 'message'; text: string; signal: string | null; files: (FileInfo & { id: string })[]; time: Time; idempotencyKey: string | null }
  | { type: 'text'; text: string }
  | { type: 'reasoning'; text: string; isStreaming: boolean }
  | { type: 'data'; name: string; value: string }
  | { type: 'source'; title: string; url: string }
  | { type: 'tool'; callId: string; name: string; input: string; status: ToolStatus; result: string | null; millis: number }
  | { type: 'end'; error: Failure | null; isTruncated: boolean }
);
export type RowOf<Type> = Extract<Row, { type: Type }>;

export interface Usage {
  output: number;
  cacheRead: number;
  cacheWrite: number;
  totalTokens: number;
  cost: { total: number } | null;
}

export interface Decision {
  denied_because: string | null;
  by: string | null;
}

export interface Call {
  type: 'call' | 'compaction';
  number: number;
  submissionId: string;
  time: number;
  model: string;
  result: string;
  text: string;
  usage: Usage;
  millis: number | null;
  isFallback: boolean;
  isRunning: boolean;
  error: string | null;
  retryAt: number | null;
  /** While it waits in line for its model, the calls that were before it. */
  ahead: number | null;
  waitedMillis: number;
  summary?: string | null;
  prompt?: string;
  promptDiff?: [string, string][][];
  tools?: string[];
  toolChanges?: Record<'added' | 'removed' | 'updated', string[]>;
  cacheBreaks?: string[];
  tokensReadAgain?: number;
  waitingModel?: string | null;
  signals: { type: string; text: string }[];
  verdicts: { tool: string; verdict: 'allowed' | 'asked' | 'refused'; reason: string | null }[];
  approvals: (Wait & { decision: Decision | null })[];
  answers: (Wait & { decision: Decision | null })[];
  toolErrors: { tool: string; error: string }[];
  files: ResultFile[];
  subagents: { name: string; timeline: { items: Item[] } | null }[];
}

export type Item =
  | Call
  | { type: 'message'; number: number; role: 'opens' | 'joins' | 'waits'; text: string; isSignal: boolean; time: Time }
  | { type: 'state'; key: string; value: Json; before?: Json }
  | { type: 'stateEdit'; key: string; edits: Json }
  | { type: 'clipped'; bytes: number }
  | { type: 'rewound' }
  | { type: 'resumed' }
  | { type: 'settled'; error: Failure | null; time: Time };

export interface CallDetails {
  prompt: string;
  tools: { name: string; definition: { description: string; schema: Json } | null }[];
  state: Json;
  initialData: Json;
}

/** A conversation as it stands. */
export interface Picture {
  rows: Row[];
  items: Item[];
  waits: Wait[];
  timers: Timer[];
  letters: Letter[];
  usage: Usage;
  subagentUsage: Usage;
  isBusy: boolean;
}

export interface Splice<Entry> {
  keep: number;
  add: Entry[];
}

export type Update =
  | ({ type: 'change'; rows: Splice<Row>; items: Splice<Item> } & Omit<Picture, 'rows' | 'items'>)
  | { type: 'missing' }
  | { type: 'problem'; message: string };
