/* What the system tells of its GPUs before any driver is loaded. */
#ifndef QB_DEVICE_PRESENCE_H
#define QB_DEVICE_PRESENCE_H

#include <stdbool.h>

/* The folder in which Linux lists the PCI devices. */
#define QB_PCI_DEVICES "/sys/bus/pci/devices"

enum { QB_PCI_NVIDIA = 0x10de, QB_PCI_AMD = 0x1002, QB_PCI_INTEL = 0x8086 };

/* Returns whether the folder `devices` lists a GPU of this vendor, even one that has no driver. */
bool qb_has_pci_gpu(const char *devices, unsigned vendor);

/* Returns false only if the system has none of the device files through which GPU drivers work. On
 * systems other than Linux it always returns true. */
bool qb_may_have_gpu(void);

#endif
