/* Tells a GPU without a driver from no GPU. */
#ifndef QB_GPU_PCI_H
#define QB_GPU_PCI_H

#include <stdbool.h>

/* Where Linux lists them. */
#define QB_PCI_DEVICES "/sys/bus/pci/devices"

bool qb_has_pci_gpu(const char *devices, unsigned vendor);

#endif
