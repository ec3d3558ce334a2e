// The addon's functions. Each area is declared beside the C++ file that defines it.
import type { FeaturesBinding } from './native/binding/features';
import type { GroupsBinding } from './native/binding/groups';
import type { IndexBinding } from './native/binding/index';
import type { KernelBinding } from './native/binding/kernels';
import type { LearnBinding } from './native/binding/learn';
import type { SearchBinding } from './native/binding/search';
import type { StorageBinding } from './native/binding/storage';
import type { SupportBinding } from './native/binding/support';

export type * from './native/binding/features';
export type * from './native/binding/groups';
export type * from './native/binding/index';
export type * from './native/binding/kernels';
export type * from './native/binding/learn';
export type * from './native/binding/search';
export type * from './native/binding/storage';
export type * from './native/binding/support';

export type Binding = SupportBinding &
  KernelBinding &
  StorageBinding &
  IndexBinding &
  SearchBinding &
  GroupsBinding &
  FeaturesBinding &
  LearnBinding;
