#!/bin/sh
# Stands in for nvidia-smi, in the format of its real answers. /etc/cards and /etc/card-users hold the rows.
case $1 in
    --query-gpu=index,uuid,name,driver_version,memory.total,compute_cap)
        echo "index, uuid, name, driver_version, memory.total [MiB], compute_cap"
        cat /etc/cards
        ;;
    --query-gpu=index,uuid,utilization.gpu,memory.used,memory.total)
        echo "index, uuid, utilization.gpu [%], memory.used [MiB], memory.total [MiB]"
        awk -F ', ' '{ print $1 ", " $2 ", " 10 + 50 * $1 " %, 600 MiB, " $5 }' /etc/cards
        ;;
    --query-compute-apps=gpu_uuid,pid,used_memory)
        echo "gpu_uuid, pid, used_gpu_memory [MiB]"
        cat /etc/card-users
        ;;
    *) echo "Field \"$1\" is not a valid field to query." && exit 2 ;;
esac
