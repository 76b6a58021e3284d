import js from '@eslint/js';
import ts from 'typescript-eslint';

// A folder imports only from the rows below its own.
const rows = [
  ['cli'],
  ['workers', 'devnet'],
  ['workflows'],
  ['activities'],
  ['reports', 'verifiers', 'miner'],
  ['sandbox', 'chain', 'ledger', 'transport'],
  ['protocol', 'settings'],
  ['rules'],
];

const notBelow = (folder, row) => ({
  regex: `^(\\.\\./)+(${rows
    .slice(0, row + 1)
    .flat()
    .filter((other) => other !== folder)
    .join('|')})/`,
  message: 'A folder imports only from the rows below it; see docs/architecture.md.',
});

const stricter = {
  rules: [{ regex: '^(?!\\./)', message: 'Rules are pure: they import only each other.' }],
  workflows: [
    {
      regex: '^(?!\\./|\\.\\./(rules|activities)/|@temporalio/(workflow|common)$)',
      message: 'Workflows are deterministic: they import only rules and activity types.',
    },
    { regex: '^\\.\\./activities/', allowTypeImports: true, message: 'Workflows import activities as types only.' },
  ],
};

export default ts.config(
  { ignores: ['dist', 'data'] },
  js.configs.recommended,
  ts.configs.recommended,
  {
    files: ['src/**/*.ts'],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      '@typescript-eslint/no-floating-promises': 'error',
      '@typescript-eslint/no-misused-promises': 'error',
      '@typescript-eslint/await-thenable': 'error',
    },
  },
  {
    files: ['src/**/*.ts', 'bench/**/*.ts'],
    rules: { '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }] },
  },
  { files: ['test/**'], rules: { '@typescript-eslint/no-explicit-any': 'off' } },
  rows.flatMap((folders, row) =>
    folders.map((folder) => ({
      files: [`src/${folder}/**/*.ts`],
      rules: {
        '@typescript-eslint/no-restricted-imports': [
          'error',
          { patterns: [notBelow(folder, row), ...(stricter[folder] ?? [])] },
        ],
      },
    })),
  ),
);
