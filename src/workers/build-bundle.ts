// A build step: workers load the workflows from this bundle, which starts faster than bundling on every start.
import { writeFile } from 'node:fs/promises';
import { bundleWorkflowCode, DefaultLogger } from '@temporalio/worker';
import { packagePath } from '../settings/paths.js';

const { code } = await bundleWorkflowCode({
  workflowsPath: packagePath('dist', 'workflows', 'index.js'),
  logger: new DefaultLogger('WARN'),
});
await writeFile(packagePath('dist', 'workflow-bundle.js'), code);
