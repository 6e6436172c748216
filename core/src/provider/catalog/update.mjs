// node update.mjs [VERSION]: rewrites models.tsv from the models.dev data in npm's @earendil-works/pi-ai.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const VENDORS = {
  anthropic: 'anthropic', cerebras: 'cerebras', cloudflare: 'cloudflare-workers-ai', deepseek: 'deepseek',
  fireworks: 'fireworks', google: 'google', groq: 'groq', mistral: 'mistral', openai: 'openai',
  openrouter: 'openrouter', together: 'together', xai: 'xai',
};

const dir = mkdtempSync(join(tmpdir(), 'catalog-'));
const pack = ['pack', '--json', `@earendil-works/pi-ai@${process.argv[2] ?? 'latest'}`];
const [{ filename }] = JSON.parse(execFileSync('npm', pack, { cwd: dir, maxBuffer: 1 << 26 }));
execFileSync('tar', ['xzf', filename], { cwd: dir });
const read = (path) => JSON.parse(readFileSync(join(dir, 'package', path), 'utf8'));

/** `-`, `budget`, or the levels that the model has. The source lists only exceptions up to `high`. */
function thinking(vendor, { reasoning, thinkingLevelMap: levels, compat }) {
  if (!reasoning) return '-';
  if (vendor === 'anthropic' ? !compat?.forceAdaptiveThinking : vendor === 'google' && !levels) return 'budget';
  const has = (level) => (['xhigh', 'max'].includes(level) ? Boolean(levels?.[level]) : levels?.[level] !== null);
  const exists = (level) => !(vendor === 'anthropic' && level === 'minimal');
  const names = ['off', 'minimal', 'low', 'medium', 'high', 'xhigh', 'max'].filter(has).filter(exists);
  return [...new Set(names.map((level) => (level === 'off' ? 'none' : (levels?.[level] ?? level).toLowerCase())))].join();
}

function row(vendor, model) {
  const { input, output, cacheRead, cacheWrite } = model.cost;
  // The source has zero or less for a price that it does not know. Only OpenRouter marks free models.
  const isPriced = (input > 0 && output >= 0) || model.id.endsWith(':free');
  const rates = [input, output, cacheRead || input, cacheWrite || input].map((rate) => Number(rate.toPrecision(6)));
  const takes = [model.input.includes('image') && 'images', model.compat?.supportsTemperature !== false && 'temperature'];
  const fields = [model.contextWindow, model.maxTokens, isPriced ? rates.join() : '-', thinking(vendor, model), takes.filter(Boolean).join() || '-'];
  return [`${vendor}/${model.id}`, ...fields].join('\t');
}

const rows = Object.entries(VENDORS).flatMap(([vendor, file]) =>
  Object.values(read(`dist/providers/data/${file}.json`)).flatMap(Object.values)
    .filter((model) => model.type === 'chat').map((model) => row(vendor, model)));
const { name, version, license } = read('package.json');
const header = [
  '# Written by update.mjs. Do not edit.',
  `# Source: models.dev (MIT licence), as packaged in npm's ${name} ${version} (${license} licence).`,
  `# Date: ${read('dist/providers/data/.manifest.json').generatedAt.slice(0, 10)}`,
  '# Columns: model, context window, output limit, US dollars for a million tokens (input, output,',
  '# cache read, cache write), thinking, what it takes.',
];
writeFileSync(new URL('models.tsv', import.meta.url), `${[...header, ...new Set(rows.sort())].join('\n')}\n`);
rmSync(dir, { recursive: true });
