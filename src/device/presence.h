/* What the system tells of its GPUs before any driver is loaded. */
#ifndef QB_DEVICE_PRESENCE_H
#define QB_DEVICE_PRESENCE_H

#include <stdbool.h>

/* Where Linux lists them. */
#define QB_PCI_DEVICES "/sys/bus/pci/devices"

enum { QB_PCI_NVIDIA = 0x10de, QB_PCI_AMD = 0x1002 };

/* True even if it has no driver. */
bool qb_has_pci_gpu(const char *devices, unsigned vendor);

/* False only if no GPU's driver could work. */
bool qb_may_have_gpu(void);

#endif
