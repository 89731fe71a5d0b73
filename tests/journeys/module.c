/* A global that dlclose takes away. */
void *module_slot;
