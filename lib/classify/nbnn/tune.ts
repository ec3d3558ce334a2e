import type { Run } from '../run';
import type { Settings } from '../settings';
import type { TrainingSet } from '../training-set';
import { type NbnnSettings, withDefaults } from './defaults';
import { type Embedding, fitEmbedding } from './embedding';

/** Fills in the settings that the caller left open, and fits their embedding. */
export async function tune(
  set: TrainingSet,
  given: Settings,
  run: Run,
): Promise<{ settings: NbnnSettings & { k: number }; embedding: Embedding }> {
  const settings = { k: 10, ...withDefaults(given) };
  return { settings, embedding: await fitEmbedding(set, settings, run) };
}
