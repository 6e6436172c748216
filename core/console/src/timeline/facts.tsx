// What was different about one model call, and what came of it.
import type { ComponentChildren, VNode } from 'preact';
import { count } from '../kit/format';
import type { Call, Decision } from '../server/types';

const EXCERPT_CHARS = 160;
const VERDICT_TONES = { allowed: 'good', asked: 'warn', refused: 'bad' };

export function Fact({ name, tone = '', children }: { name: string; tone?: string; children?: ComponentChildren }): VNode {
  return <div class="fact"><span class={`name ${tone}`}>{name}</span><div>{children}</div></div>;
}

/** A long text is folded. */
export function Foldable({ text }: { text: string }): VNode {
  if (text.length <= EXCERPT_CHARS) return <p class="plain" dir="auto">{text}</p>;
  return <details><summary class="excerpt">{text.slice(0, EXCERPT_CHARS)}</summary><p class="plain" dir="auto">{text}</p></details>;
}

function Diff({ hunk }: { hunk: [string, string][] }): VNode {
  const line = ([sign, text]: [string, string], index: number): VNode => {
    const Tag = sign === '+' ? 'ins' : sign === '-' ? 'del' : 'span';
    return <Tag key={index}>{sign} <bdi>{text}</bdi></Tag>;
  };
  return <pre class="diff">{hunk.map(line)}</pre>;
}

function toolChips({ tools = [], toolChanges }: Call): ComponentChildren {
  const chips = (names: string[], tone: string, sign: string): VNode[] => names.map((name) => <span key={sign + name} class={`chip ${tone}`}>{sign}{name}</span>);
  if (!toolChanges) return tools.length ? chips(tools, '', '') : 'none';
  const changed = [...chips(toolChanges.added, 'good', '+ '), ...chips(toolChanges.removed, 'bad', '− '), ...chips(toolChanges.updated, 'warn', '~ ')];
  return changed.length ? changed : 'in another order';
}

function resolution(decision: Decision | null, granted: string, refused: string): string {
  if (!decision) return 'not yet';
  const by = decision.by ? ` by ${decision.by}` : '';
  return decision.denied_because === null ? granted + by : `${refused}${by}: ${decision.denied_because}`;
}

export function Changes({ call }: { call: Call }): VNode {
  return (
    <>
      {call.prompt !== undefined && <Fact name="prompt">{call.promptDiff?.map((hunk, index) => <Diff key={index} hunk={hunk} />) ?? <Foldable text={call.prompt || 'none'} />}</Fact>}
      {call.tools && <Fact name="tools"><div class="chips">{toolChips(call)}</div></Fact>}
      {call.cacheBreaks?.length === 0 && <Fact name="cache" tone="good">start kept</Fact>}
      {Boolean(call.cacheBreaks?.length) && <Fact name="cache break" tone="warn">{call.cacheBreaks?.join(', ')}; {count(call.tokensReadAgain ?? 0)} tokens were read again</Fact>}
      {call.waitingModel && <Fact name="next model" tone="accent"><code>{call.waitingModel}</code> is waiting for the next message</Fact>}
    </>
  );
}

/** The runtime's own signals of a change say what the diff shows. */
export function Signals({ call }: { call: Call }): VNode {
  const shown = call.signals.filter(({ type }) => !(type === 'instructions' && call.promptDiff) && !(type === 'resources' && call.toolChanges));
  return <>{shown.map(({ type, text }, index) => <Fact key={index} name="signal"><Foldable text={`${type}: ${text}`} /></Fact>)}</>;
}

export function Outcomes({ call }: { call: Call }): VNode {
  const isRefusal = ({ error }: { error: string }): boolean => call.verdicts.some(({ reason }) => reason === error);
  return (
    <>
      {call.summary && <Fact name="summary"><Foldable text={call.summary} /></Fact>}
      {call.verdicts.map(({ tool, verdict, reason }, index) => <Fact key={`verdict ${index}`} name="policy" tone={VERDICT_TONES[verdict]}>{tool}: {verdict}{reason && ` (${reason})`}</Fact>)}
      {call.approvals.map(({ id, tool, decision }) => <Fact key={id} name="approval" tone="warn">{tool}: {resolution(decision, 'approved', 'denied')}</Fact>)}
      {call.answers.map(({ id, tool, decision }) => <Fact key={id} name="outside call" tone="warn">{tool}: {resolution(decision, 'answered', 'declined')}</Fact>)}
      {call.toolErrors.filter((each) => !isRefusal(each)).map(({ tool, error }, index) => <Fact key={`error ${index}`} name="tool error" tone="bad"><Foldable text={`${tool}: ${error}`} /></Fact>)}
    </>
  );
}
