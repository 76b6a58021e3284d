import { DEFAULT_PYTHON_IMAGE, type Settings } from '../settings/schema.js';
import type { Backend } from './backend.js';
import { openBubblewrap } from './bubblewrap.js';
import { dockerBackend } from './docker.js';
import { Engine } from './engine.js';

/** A validator uses Docker unless it is told otherwise. */
export async function openBackend(settings: Settings, owner: string): Promise<Backend> {
  return settings.EXECUTOR === 'bubblewrap' ? openBubblewrap() : dockerBackend(new Engine(settings, owner));
}

/** For the demo and for grading by hand: Docker if an image was named, or if it has the usual one; else bubblewrap. */
export async function withAvailableExecutor(settings: Settings): Promise<Settings> {
  if (settings.EXECUTOR) return settings;
  const engine = new Engine(settings, '');
  const named = settings.DOCKER_IMAGE !== DEFAULT_PYTHON_IMAGE;
  const ready = named || ((await engine.answers()) && (await engine.findImage(settings.DOCKER_IMAGE)));
  return { ...settings, EXECUTOR: ready ? 'docker' : 'bubblewrap' };
}
